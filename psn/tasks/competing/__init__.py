"""Tasks that predict an event which other events can forestall."""
