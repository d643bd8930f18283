"""Every numba loop and intrinsic. The rest of edlib is plain Python, and reads without them."""
