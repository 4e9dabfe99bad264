Tries each feature that ktrace uses on the running kernel. For one that is
missing, it names the config option or the version that brings it.

; include docs/kernels.md
