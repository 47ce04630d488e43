"""The sandbox that runs at Daytona."""
