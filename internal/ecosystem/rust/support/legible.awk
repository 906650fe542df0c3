# Reads the output of tests that ran on several threads. It fails unless every test program came to its end, with
# one whole line for each test: a crash names no test, and what a test prints can break up another's line.

/^running [0-9]+ tests?$/ && !open {
	open = 1
	listing = 1
	passed = failed = ignored = 0
}
/^failures:$/ { listing = 0 }
open && listing && /^test / && !/^test [^ ]*\.rs (\[|\.\.\.)/ {
	passed += /\.\.\. ok$/
	failed += /\.\.\. FAILED$/
	ignored += /\.\.\. ignored(, .*)?$/
}
open && /^test result: / {
	open = 0
	garbled += ($4 != passed || $6 != failed || $8 != ignored)
}
open && /^(error: (doc)?test failed| +Running .*\)$| +Doc-tests )/ { garbled++ }
END { exit (open || garbled) }
