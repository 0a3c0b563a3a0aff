"""Work done after the reply, through the queue."""
