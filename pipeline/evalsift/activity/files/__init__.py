"""What recorded operations did to files.

`table` reads the facts and writes `file_actions`. `operations` picks the operations of one trial, with `tools` for
tool calls and `terminal` for keystrokes. A script goes through `lexer` and `grammar` to `script`, which asks
`programs` what each command's operands mean.
"""
