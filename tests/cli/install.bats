#!/usr/bin/env bats
# make install, uninstall and dist. tests/packages builds and runs what they give.
load ../packages/helpers

@test "install puts the program, pages and completions under DESTDIR, and uninstall takes only those" {
	stage="$PWD/a stage"
	mkdir -p "$stage/opt/k/bin"
	touch "$stage/opt/k/bin/other"
	(umask 077 && make_here install DESTDIR="$stage" PREFIX=/opt/k)
	equal "$("$stage/opt/k/bin/ktrace" --version)" "$(ktrace --version)"
	ls "$stage"/opt/k/share/{man/man1/ktrace{,-record}.1,man/man5/*.5,bash-completion/completions/ktrace}
	ls "$stage/opt/k/share/zsh/site-functions/_ktrace"
	equal "$(find "$stage/opt/k/share" "$stage/opt/k/bin/ktrace" ! -perm -004)" ""
	make_here uninstall DESTDIR="$stage" PREFIX=/opt/k
	equal "$(find "$stage" ! -type d)" "$stage/opt/k/bin/other"
}

@test "the tarball holds the tracked files and no others, and makes itself again" {
	[ -e "$CHECKOUT/.git" ] || skip "this is no git checkout"
	make_here dist BUILD="$PWD"
	name=$(ktrace --version | tr ' ' -)
	equal "$(tar -tf "$name.tar.gz" | sed "s,^$name/,,")" "$(git -C "$CHECKOUT" ls-files && echo MANIFEST)"
	tar -xf "$name.tar.gz"
	touch "$name/trace.ktr"
	make -s -C "$name" dist
	cmp "$name.tar.gz" "$name/build/$name.tar.gz"
}

@test "make names a library that is missing, by its package" {
	run -2 make_here packages LIBRARIES='libzstd=libzstd-dev libabsent=libabsent-dev'
	contains "$output" "Missing packages: libabsent-dev. 'make deps'"
}
