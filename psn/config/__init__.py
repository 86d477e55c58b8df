"""What a config may say, how it is read, and how `psn init` drafts one."""
