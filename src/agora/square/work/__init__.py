"""Working on one repository together: claims, collisions, proofs and tasks."""
