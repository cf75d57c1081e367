"""What recorded operations did to files.

`table` reads the facts and writes `file_actions`. `operations` picks the operations of one trial, with `tools` for
tool calls and `terminal` for keystrokes. `parser` turns a script into `commands`; `script` follows them, and asks
`programs` what each one's operands mean.
"""
