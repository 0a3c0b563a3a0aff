"""From an API Gateway event to a route, and back."""
