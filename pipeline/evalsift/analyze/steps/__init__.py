"""What a report needs beyond its SQL. Most need only a function of their name in `options.py` or `warnings.py`.

One that needs more has a file of its name, which may define any of these:

prepare(session, request)         checks the options, and gives the SQL its values and frames
finish(frame, session, request)   changes the rows
notes(frame, session, request)    yields warnings about them
APPLIES_TOP = True                says that `prepare` applies `--top` itself
"""
