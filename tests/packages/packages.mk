# The tarball, a clone, the Debian package, the static binary, clang, and Debian 13.

test-packages: setup
	@packaging/install-packages packages
	@$(PARALLEL) test-programs
	tests/run packages

.PHONY: test-packages
