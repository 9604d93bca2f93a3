"""What a compile consists of, and running it. Adapters make plans; the wrapper adds patch steps."""
