"""What any of our processes needs: tasks, logs, metrics, HTTP and child processes."""
