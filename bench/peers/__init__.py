"""The programs of ../programs as a user of JAX or PyTorch would write them.

Each module has `with_jax` and most have `with_torch`. Both take the program's
params, and give a call that runs it once.
"""
