"""Ways to attack a goal. Each meets `strategy.Strategy`, and `schedule.STAGES` lists them."""
