"""h=auto: choosing a bandwidth without labels. docs/bandwidth.md explains the idea."""
