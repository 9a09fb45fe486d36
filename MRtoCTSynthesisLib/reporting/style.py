"""The style sheet of every page. It is written into the page, which thus needs no other file."""

STYLE_SHEET = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1160px; margin: 2em auto; padding: 0 1em; color: #1c2430 }
h2 { margin-top: 1.6em; border-bottom: 1px solid #ccd3dc }
img, svg { max-width: 100%; height: auto }

table { border-collapse: collapse; margin: .8em 0 }
th, td { padding: .2em .9em; text-align: left; vertical-align: top }
th { border-bottom: 2px solid #ccd3dc }
tr:nth-child(even) td { background: #f3f5f8 }

/* The verdict is yellow, unless it is a pass or a fail. */
.verdict { padding: .6em 1em; font-size: 1.2em; font-weight: 600; background: #fff3d1 }
.Pass { background: #dcf3e1 }
.Fail { background: #fbdedb }
"""
