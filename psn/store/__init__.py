"""The folder that keeps a study: immutable step outputs and the manifest that names the current ones."""
