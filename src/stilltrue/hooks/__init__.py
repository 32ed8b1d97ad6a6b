"""The hooks that assistants run: `python -m stilltrue.hooks ACTION CLIENT HOME [OPTIONS]`, with JSON on standard input.

    __main__ -> handover -> (pipe) -> worker -> assistants/inbox -> assistants/take_in -> Memory.add
             -> replies -> mcp/startup_hook

A hook that only captures loads `__main__` and `handover` and nothing else, so those two import only `os`, `sys` and
`time`. `benchmarks/hooks.py` measures that.
"""
