rationale: Customers have other words for an order.
tools:
  - name: search_help
    description: Search help articles on returns, warranty, payment and assembly.
  - name: lookup_order
    description: Look up the status of an order, parcel, package or delivery.
