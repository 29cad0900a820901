"""Back ends that print a version's program for other runtimes: `sql` and `onnx`.

`lowering` makes the program, from typed columns to features, with only the functions that a target has.
"""
