# Has PHP read fathom.ini.

[ -n "${fathom_first-}" ] || return 0

export PHP_INI_SCAN_DIR="${PHP_INI_SCAN_DIR-}:$FATHOM_SUPPORT/php"
