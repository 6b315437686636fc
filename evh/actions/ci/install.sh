pip install "${EVH_REQUIREMENT:?write the address of evh into <% path %>. A package of that name on PyPI is not this one}"
