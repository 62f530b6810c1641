"""The routes that mem0's MemoryClient calls, translated into Wellkept's own operations."""
