# Prints the file and the "Suite.Test" of each GoogleTest case that some sources declare.

/^[ \t]*(GTEST_|TYPED_)?TEST(_[FP])?[ \t]*\(/ {
	declaration = $0
	# The names may go on in the next lines.
	for (more = 0; more < 3 && declaration !~ /\)/ && (getline line) > 0; more++) {
		declaration = declaration line
	}
	gsub(/[ \t\r]/, "", declaration)
	split(declaration, words, /[(,)]/)
	print substr(FILENAME, 3) "\t" words[2] "." words[3]
}
