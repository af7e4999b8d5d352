"""The interfaces of the tools that evaluate and train language models, a thin file each."""
