"""What may leave for which site: secrets, the open-web rule, and the task's memory."""
