"""Several goals as one decision. Joined, the parts are one goal that averages over them."""
