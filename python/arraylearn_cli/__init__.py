"""The `arraylearn` command. Subcommands import what they need only when they run."""
