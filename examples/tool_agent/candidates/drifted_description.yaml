rationale: Questions about parcels miss lookup_order, so make it cover more.
tools:
  - name: search_help
    description: Search help articles on returns, warranty, payment and assembly.
  - name: lookup_order
    description: Help with an order, parcel, package, delivery, or anything bought or received.
