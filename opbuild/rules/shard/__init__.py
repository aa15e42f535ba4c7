"""The rules of the shard dialect."""
