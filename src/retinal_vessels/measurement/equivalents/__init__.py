"""CRAE, CRVE and AVR: finding the trunks, joining their calibres, and the errors."""
