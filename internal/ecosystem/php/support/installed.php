<?php

// Fails, and says why, unless the packages in vendor are those that requirements.json lists.

(static function (): void {
    $record = 'vendor/composer/installed.json';
    $installed = is_file($record) ? json_decode(file_get_contents($record), true) : [];
    $versions = array_column($installed['packages'] ?? $installed, 'version', 'name');
    // Composer's own library compares versions, where the project or the system has it.
    foreach (['vendor/autoload.php', 'Composer/Semver/autoload.php'] as $loader) {
        if (stream_resolve_include_path($loader)) {
            require_once $loader;
        }
    }
    $fits = static fn (string $version, string $wanted): bool => $version === $wanted
        || class_exists('Composer\Semver\Semver') && Composer\Semver\Semver::satisfies($version, $wanted);

    $faults = [];
    foreach (json_decode(file_get_contents(getenv('FATHOM_SUPPORT') . '/requirements.json')) as $wanted) {
        $version = $versions[$wanted->name] ?? null;
        if ($version === null) {
            $faults[] = $wanted->optional || $wanted->dropped ? '' : "$wanted->name is not installed";
        } elseif ($wanted->dropped) {
            $faults[] = "$wanted->name is still installed";
        } elseif (!$fits($version, $wanted->version)) {
            $faults[] = "$wanted->name is installed in version $version, which is not known to fit $wanted->version";
        }
    }
    echo implode(', ', array_filter($faults));
    exit(array_filter($faults) ? 1 : 0);
})();
