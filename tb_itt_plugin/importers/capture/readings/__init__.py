"""What a capture holds beside its tasks and samples: inputs, settings, memory and the machine."""
