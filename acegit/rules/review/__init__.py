"""What a review says about a change to a playbook, and how it is set out."""
