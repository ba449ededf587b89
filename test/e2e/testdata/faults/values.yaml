edition: first
