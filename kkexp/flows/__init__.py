"""Work that ties several packages together: running, checking, comparing and showing."""
