"""The embedded model: fetch it, convert it, serve it. Needs the extra `local`."""
