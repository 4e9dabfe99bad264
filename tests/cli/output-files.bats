#!/usr/bin/env bats
# An output file costs no earlier file, and no other user can redirect it.
load ../helpers

BASIC=$FIXTURES/report-basic.ktr

# plant TARGET LINK: as another user.
plant() {
	[ "$(id -u)" = 0 ] || skip "only root can make another user's link"
	ln -s "$1" "$2"
	chown -h 4242 "$2"
}

@test "a convert that fails leaves the file and its predecessor" {
	echo newer >t.csv
	echo older >t.csv.old
	run -1 prlimit --fsize=100 ktrace convert "$BASIC" -o t.csv
	equal "$(grep '' t.* | xargs)" "t.csv:newer t.csv.old:older"
	ktrace convert "$BASIC" -o t.csv
	equal "$(echo t.*) $(cat t.csv.old)" "t.csv t.csv.old newer"
}

@test "another user's link is refused at any depth, even behind one's own" {
	mkdir secret
	echo precious >secret/file
	plant secret/file to-file
	plant secret to-folder
	plant secret/new dangling
	ln -s to-file mine
	ln -s to-folder my-folder
	for path in to-file to-folder/file dangling mine my-folder/file secret/../my-folder/./new; do
		run -1 ktrace convert "$BASIC" --format csv -o "$path"
		contains "$output" "a link that user 4242 made"
	done
	equal "$(grep -r '' secret)" secret/file:precious
}

@test "another user's link is not followed for a .ktr either" {
	echo precious >target
	plant target out.ktr
	run -1 ktrace convert "$BASIC" -o out.ktr
	equal "$(cat target)" precious
}

@test "a link at FILE.old is replaced, and its target untouched" {
	echo precious >target
	echo previous >t.csv
	plant target t.csv.old
	plant target t.csv.old~
	ktrace convert "$BASIC" -o t.csv
	equal "$(cat target t.csv.old | xargs)" "precious previous"
}

@test "one's own links, a pipe's descriptor and a FIFO lead where they say" {
	ktrace report "$BASIC" >expected
	mkdir real
	ln -s real folder
	ln -s "$PWD/folder/out" link
	ktrace report "$BASIC" -o link
	cmp expected real/out
	ktrace report "$BASIC" -o /dev/fd/5 5>&1 | cmp expected
	mkfifo pipe
	ktrace report "$BASIC" -o pipe 3>&- &
	cmp expected pipe
	ln -s loop loop
	for path in loop real/ real/out/x absent/x; do run -1 ktrace report "$BASIC" -o "$path"; done
}
