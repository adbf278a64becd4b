"""What makes a round: its dates, its invitees, and where its items come from."""
