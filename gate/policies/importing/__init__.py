"""Instructions from a Fabric pattern or a PromptSource template. Nothing here uses the network or the database."""
