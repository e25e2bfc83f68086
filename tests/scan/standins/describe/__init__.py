"""From a real build to its description. Nothing here uses cuprobe."""
