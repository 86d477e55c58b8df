"""What a store holds and a prediction runs: fitted parts, voters, and the way of new patients through them."""
