"""Pictures, videos and the HTML report."""
