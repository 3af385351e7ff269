"""What a user can ask for: the settings, their overrides, YAML files, and registered code."""
