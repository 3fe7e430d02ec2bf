"""The intrinsic functions. `versions` says which format has which."""
