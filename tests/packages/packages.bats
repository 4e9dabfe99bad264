#!/usr/bin/env bats
# Each way to install ktrace, from the start to the README's three commands.
load helpers

# build_unseen FOLDER: with warnings as errors, and without a look at the checkout.
build_unseen() {
	PATH=${PATH//"$CHECKOUT"/absent} strace -f -qq --seccomp-bpf -e trace=%file -o accesses \
		make -s -C "$1" -j"$(nproc)" WERROR=-Werror all manual
	grep -q cmd/main.c accesses
	equal "$(grep -F "\"$CHECKOUT/" accesses | head)" ''
}

# install_and_run FOLDER
install_and_run() {
	headlines "mount -t tmpfs tmpfs /usr/local; /usr/bin/make -s -C $1 install; find /usr/local -type f >installed" -k 6.1
	equal "$(cat which)" /usr/local/bin/ktrace
	grep -q /usr/local/share/man/man1/ktrace.1 installed
}

@test "the tarball builds, installs and runs, and makes the same tarball again" {
	tarball=$CHECKOUT/$(make_here dist)
	tar -xf "$tarball"
	build_unseen ktrace-*
	install_and_run ktrace-*
	cmp "$tarball" ktrace-*/"$(make -s -C ktrace-* dist)"
}

@test "a clone builds, installs and runs" {
	git clone -q "file://$CHECKOUT" clone
	build_unseen clone
	install_and_run clone
}

@test "the Debian package passes lintian, and runs with nothing but what it depends on" {
	package=$CHECKOUT/$(make_here deb | tail -n 1)
	"$BATS_TEST_DIRNAME/inside" "$(debian_root bookworm -- base-files lintian)" \
		env DEB_VENDOR=Debian lintian --fail-on error "$package"
	mapfile -t depends < <(dpkg-deb -f "$package" Depends | tr , '\n' | awk '{ print $1 }')
	cp -a "$("$CHECKOUT/packaging/sysroot" bookworm amd64 "${depends[@]}")" root
	dpkg-deb -x "$package" root
	headlines : -k 6.1 -r root
	equal "$(cat which)" /usr/bin/ktrace
	ls root/usr/share/{man/man1/ktrace.1.gz,bash-completion/completions/ktrace,zsh/vendor-completions/_ktrace}
}

@test "the static binary runs with nothing but busybox" {
	make_here static
	alone_with_busybox "$CHECKOUT/build/static/ktrace" -k 6.1
}

@test "the static binary finds --user and that user's groups in /etc" {
	mkdir -p root/usr/bin root/etc
	cp "$CHECKOUT/build/static/ktrace" root/usr/bin
	printf '%s\n' root:x:0:0::/:/bin/sh pi:x:1000:1001::/:/bin/sh >root/etc/passwd
	printf '%s\n' pi:x:1001:pi audio:x:29:pie video:x:44:other,pi >root/etc/group
	run -0 "$CHECKOUT/tests/vm/guest" -x -r root ktrace record -q -e sched_switch --user pi -- \
		/boot/busybox grep -E '^(Uid|Groups)' /proc/self/status
	equal "$(xargs <<<"$output")" "Uid: 1000 1000 1000 1000 Groups: 44 1001"
}

# The warnings of clang do not depend on optimisation.
@test "clang builds it without a warning on Debian 12" {
	make_here -k BUILD=build/debian12-clang CC=clang-22 CFLAGS=-O0 WERROR=-Werror test-programs
}

@test "gcc and clang build it without a warning against Debian 13, where it passes the offline tests" {
	root=$(debian_root trixie libraries -- libcmocka-dev systemtap-sdt-dev libgcc-14-dev)
	libraries=$root/usr/lib/x86_64-linux-gnu
	build=(make_here -k WERROR=-Werror test-programs PKG_CONFIG="env PKG_CONFIG_SYSROOT_DIR=$root \
		PKG_CONFIG_LIBDIR=$libraries/pkgconfig:$root/usr/share/pkgconfig pkg-config")
	"${build[@]}" BUILD=build/debian13-clang CC="clang-22 --sysroot=$root" CFLAGS=-O0
	# It runs here on Debian 13's libraries, because the tests expect the text of Debian 12's trace-cmd.
	"${build[@]}" BUILD=build/debian13-gcc CC="cc --sysroot=$root" \
		LDFLAGS="-Wl,--dynamic-linker=$libraries/ld-linux-x86-64.so.2,--disable-new-dtags,-rpath=$libraries"
	readelf -V "$CHECKOUT/build/debian13-gcc/ktrace" | grep -q GLIBC_2.38
	# The bats in that folder works only when the real one calls it.
	PATH=${PATH//"$BATS_LIBEXEC":/} BUILD=build/debian13-gcc "$CHECKOUT"/tests/run cli unit
}

@test "an older compiler is refused by name" {
	run -2 make_here BUILD="$PWD/old" CC=gcc-12
	contains "$output" "needs GCC 16 or Clang 22, which 'gcc-12' is not"
}
