# Reads the listing of `ctest --show-only --verbose`. It prints the numbers of the tests to run, each after a comma,
# then a space, and then the filter for the GoogleTest programs among them.

function read_set(file, set,    line, count) {
	while ((getline line <file) > 0) {
		set[line] = 1
		count++
	}
	return count
}

function exists(file,    line, status) {
	status = (getline line <file)
	close(file)
	return status >= 0
}

# A test's cases are called "Prefix/Suite.Test/Value" or "Prefix/Suite/Type.Test".
function want(suite, test) {
	if ((suite, test) in wanted) return
	wanted[suite, test] = 1
	filter = filter ":" suite "." test ":*/" suite "." test "/*:" suite "/*." test ":*/" suite "/*." test
}

function is_wanted(name,    halves, parts, i) {
	split(name, halves, ".")
	sub(/\/.*/, "", halves[2])
	for (i = split(halves[1], parts, "/"); i > 0; i--) {
		if ((parts[i], "*") in wanted || (parts[i], halves[2]) in wanted) return 1
	}
	return 0
}

BEGIN {
	support = ENVIRON["FATHOM_SUPPORT"]
	whole = !read_set(support "/only", only)
	by_name = read_set(support "/cmake/tests", tests)
	read_set(support "/cmake/skip", skip)
	for (name in tests) {
		split(name, halves, ".")
		want(halves[1], halves[2])
	}
	# A file is selected by its suites, since a macro of the project's own may declare more tests in them.
	while ((getline line <cases) > 0) {
		split(line, fields, "\t")
		split(fields[2], halves, ".")
		has_cases[fields[1]] = 1
		if (!by_name && fields[1] in only) want(halves[1], "*")
	}
	for (file in only) {
		if (file ~ /\.[ch](c|h|pp|xx)?$/ && !(file in has_cases) && exists(ENVIRON["FATHOM_ROOT"] "/" file)) whole = 1
	}
	if (length(filter) > 60000) whole = 1
}

# The command may name one case, and then overrides the filter.
/^[0-9]+: Test command: / && match($0, /--gtest_filter=[^" :*]+("| |$)/) {
	name = substr($0, RSTART + 15, RLENGTH - 15)
	sub(/[" ]$/, "", name)
	single[$1 + 0] = name
}

/^ +Test +#[0-9]+: / {
	number = substr($2, 2) + 0
	name = $0
	sub(/^[^:]*: /, "", name)
	if (number in single) name = single[number]
	chosen = whole || (number in single ? is_wanted(name) : filter != "")
	if (chosen && !(name in skip)) numbers = numbers "," number
}

END {
	filter = whole ? "*" : substr(filter, 2)
	separator = "-"
	for (name in skip) {
		filter = filter separator name
		separator = ":"
	}
	print numbers " " filter
}
