"""`errata serve`: API Gateway, SQS and the schedule, on one machine, around the Lambda handlers."""
