# Reads the targets of `cargo metadata`, one a line. It prints the flags of those that hold the selected tests, and
# "all" if it cannot tell.

function field(name,    value) {
	value = $0
	sub(".*\"" name "\":\\[?\"", "", value)
	sub(/".*/, "", value)
	return value
}

function folder(file) {
	sub(/[^\/]*$/, "", file)
	return file
}

function exists(file,    line, status) {
	status = (getline line <file)
	close(file)
	return status >= 0
}

# An integration test's root file belongs to no other target. Any other file may belong to each target above it.
function select_file(file,    root, found) {
	for (root in flags) {
		if (file in flags && flags[file] ~ /^--test=/ ? root != file : index(file, folder(root)) != 1) {
			continue
		}
		found = 1
		if (tested[root]) print flags[root]
		if (documented[root]) print "--doc"
	}
	if (!found) print "all"
}

{
	root = field("src_path")
	kind = field("kind")
	if (kind != "custom-build") {
		flags[root] = kind ~ /^(bin|test|example|bench)$/ ? "--" kind "=" field("name") : "--lib"
		tested[root] = /"test":true/
		documented[root] = /"doctest":true/
	}
}

END {
	top = ENVIRON["FATHOM_ROOT"] "/"
	while ((getline line <(ENVIRON["FATHOM_SUPPORT"] "/rust/tests")) > 0) {
		named = 1
		root = top substr(line, 1, index(line, "\t") - 1)
		print (line ~ /\(doctest\)$/ ? "--doc" : root in flags ? flags[root] : "all")
	}
	while (!named && (getline line <(ENVIRON["FATHOM_SUPPORT"] "/only")) > 0) {
		# Examples can also lie in Markdown that a crate includes.
		if (line ~ /\.(rs|md)$/ && exists(top line)) select_file(top line)
	}
}
